"""Work on continuous data before they are cut into epochs."""
