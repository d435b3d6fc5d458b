"""What each page shows. A view reads run folders, and knows nothing of HTTP."""
