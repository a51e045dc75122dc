"""From a file, a glob or a query to tables whose cells are read strictly."""
