-- The version of each watched account's book.
require_generation()
local versions = {}
for i, client in ipairs(redis.call('HKEYS', prefix .. 'watched')) do
  versions[i] = cjson.encode(client) .. ':' .. (redis.call('HGET', prefix .. 'meta:' .. client, 'version') or 0)
end
return '{' .. table.concat(versions, ',') .. '}'
