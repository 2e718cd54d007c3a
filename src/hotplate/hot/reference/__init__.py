"""What the type declarations say, as a manual and as a schema for editors."""
