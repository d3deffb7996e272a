"""What the semantic-model formats share: one intermediate model, and the planner that makes entries of it."""
