"""What all pages and API routes share: styles, scripts, forms, middleware and template tags."""
