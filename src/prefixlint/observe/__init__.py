"""What was really sent and billed: captured requests, the pytest plugin and usage logs."""
