-- Sends requests without a cookie, and prints the cookie that each answer sets. The argument: how many are wanted.
local wanted

function init(args)
  wanted = tonumber(args[1])
end

function response(status, headers)
  for name, value in pairs(headers) do
    if status == 200 and name:lower() == "set-cookie" then
      print("cookie", value:match("[^;]*"))
      wanted = wanted - 1
    end
  end
  if wanted == 0 then
    os.exit(0)
  end
end
