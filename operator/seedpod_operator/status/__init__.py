"""What the operator tells users: the status of a Study or a Render, and events."""
