"""From a table and a request to the standardised design that the methods take."""
