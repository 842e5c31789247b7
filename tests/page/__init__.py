"""The web page in real browsers, against a real service."""
