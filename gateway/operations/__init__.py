"""Running a deployment: draining a process, and setting up stores that the gateway may not alter."""
