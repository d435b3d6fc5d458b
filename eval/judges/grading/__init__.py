"""Whether a report gives the accepted answer, makes a key point, abstains, or meets a rubric item."""
