"""What is kept from earlier questions, and found again by meaning."""
