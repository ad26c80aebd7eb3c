test:
  adapter: postgresql
  host: localhost
  username: postgres
  database: notebook_test
