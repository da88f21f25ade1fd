// Prints what OpenAI's JavaScript client makes of a server: node openai_client.cjs BASE_URL KEY
const {OpenAI, BadRequestError} = require("openai");

async function main([baseURL, apiKey]) {
  const {moderations} = new OpenAI({baseURL, apiKey});
  // slice() cuts the emoji in half, as a comment box with a limit does.
  const {results} = await moderations.create({input: ["hello 😀".slice(0, -1), "threat=0.9"]});
  const error = await moderations.create({input: "foreign=ru"}).catch((error) => error);
  console.log(JSON.stringify({
    violence: results.map((result) => result.categories.violence),
    refusal: error instanceof BadRequestError && error.code,
  }));
}

main(process.argv.slice(2));
