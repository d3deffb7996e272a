"""What a change to the files would make worse, asked before it is merged. Nothing here writes."""
