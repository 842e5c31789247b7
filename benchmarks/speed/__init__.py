"""The speed and memory figures of docs/performance.md."""
