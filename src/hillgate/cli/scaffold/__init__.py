"""What `hillgate init` finds in a project, and the files that it adds."""
