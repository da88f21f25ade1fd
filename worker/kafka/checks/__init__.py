"""What a worker needs of its topics and its group, checked at its start and by the doctor."""
