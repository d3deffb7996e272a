"""Knowledge in and out: dbt, Ossie, spreadsheets and Markdown folders."""
