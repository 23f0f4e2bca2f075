-- For psql, as a superuser, with OWNER_PASSWORD and GATEWAY_PASSWORD in its environment.
-- `pehra migrate --grant-to pehra_gateway`, as the owner, then makes the tables and grants each.
\set ON_ERROR_STOP on
\getenv owner_password OWNER_PASSWORD
\getenv gateway_password GATEWAY_PASSWORD

CREATE ROLE pehra_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE pehra_gateway LOGIN PASSWORD :'gateway_password';
CREATE DATABASE pehra OWNER pehra_owner;
REVOKE ALL ON DATABASE pehra FROM PUBLIC;
GRANT CONNECT ON DATABASE pehra TO pehra_gateway;
