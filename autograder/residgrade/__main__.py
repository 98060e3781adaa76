from residgrade.cli import main

main(prog_name="residgrade")
