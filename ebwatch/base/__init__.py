"""Small tools that know nothing about builds."""
