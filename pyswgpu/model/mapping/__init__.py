"""What mapping reads works with: a genome's index, the rules, and the places found."""
