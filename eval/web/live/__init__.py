"""Research that is started from the browser, and watched as it goes."""
