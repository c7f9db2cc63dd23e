"""The top of the project: settings, the command line, the web server, background jobs and the sandbox."""
