"""From a method's estimates to results in the user's units."""
