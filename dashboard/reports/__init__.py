"""Reports, as pages, exports, API routes and a command. All four show the same figures and tables."""
