"""What people do to signs: adding, editing, deciding and merging, and the status rules behind that."""
