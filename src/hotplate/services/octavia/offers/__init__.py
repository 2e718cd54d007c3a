"""What administrators offer: flavors, availability zones and their profiles."""
