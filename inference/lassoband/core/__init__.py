"""The types that every layer shares: problems, designs, estimates and the run."""
