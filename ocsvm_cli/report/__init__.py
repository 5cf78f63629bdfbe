"""Things for people to look at: terminal tables, pictures and plots."""
