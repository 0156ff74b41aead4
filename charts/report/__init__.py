"""HTML reports and exported figures, drawn from the same panels as the terminal shows."""
