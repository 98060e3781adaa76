"""What every part uses: files, notebooks, safe HTML, wording, and the reasons for holding work."""
