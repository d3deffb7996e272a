"""What a warehouse holds: connectors, snapshots, SQL names, joins and table ranking."""
