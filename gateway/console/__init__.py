"""The pages for risk and compliance staff. They call the API's own handlers and services, and hold no rules."""
