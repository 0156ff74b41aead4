"""One module for each tab of the app. Each is imported when it is first opened."""
