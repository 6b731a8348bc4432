"""Records in, snapshots out. Nothing here knows of clocks or processes."""
