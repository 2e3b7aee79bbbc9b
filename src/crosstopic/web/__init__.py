"""What the service and the explorer share: listening, and the guards round an application."""
