"""The HTTP routes. Each reads its request, hands the work on, and shapes the answer."""
