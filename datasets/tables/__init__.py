"""The one reader of users' tables, from bytes to numbers and dates."""
