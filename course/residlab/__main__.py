from residlab.cli import main

main(prog_name="residlab")
