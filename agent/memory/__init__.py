"""What is kept from earlier questions and searches, and found again by meaning."""
