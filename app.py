"""The web page: `python app.py --help`."""

from vib2sound.web import main

if __name__ == "__main__":
    main()
