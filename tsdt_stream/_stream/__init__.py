"""What the streaming learners share: their interface, their row buffer and their warnings."""
