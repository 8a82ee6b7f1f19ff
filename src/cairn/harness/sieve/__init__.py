"""What a session leaves that must not land: ignored files, secrets and packages. `sifting` is the way in."""
