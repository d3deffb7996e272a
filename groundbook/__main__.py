from groundbook.cli import main

main(prog_name="groundbook")
