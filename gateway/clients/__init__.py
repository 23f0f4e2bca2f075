"""Onboarding clients, and the second person's sign-off."""
