"""The version of the wheel, which every result records."""

__version__ = "0.3.0.dev0"
