"""The speed and memory figures of docs/evidence/performance.md."""
