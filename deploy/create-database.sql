-- Run once, with psql, as a superuser. The role must not be able to bypass row-level security.
\getenv password GROUNDBOOK_DATABASE_PASSWORD
CREATE ROLE groundbook LOGIN NOSUPERUSER NOBYPASSRLS PASSWORD :'password';
CREATE DATABASE groundbook OWNER groundbook;
\connect groundbook
CREATE EXTENSION vector;
