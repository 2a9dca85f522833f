"""From a shortlist to a decision: geometry, appearance and confidence."""
