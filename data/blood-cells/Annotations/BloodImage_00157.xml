<annotation>
<filename>BloodImage_00157.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>RBC</name><bndbox><xmin>55</xmin><ymin>74</ymin><xmax>108</xmax><ymax>124</ymax></bndbox></object>
<object><name>RBC</name><bndbox><xmin>262</xmin><ymin>65</ymin><xmax>316</xmax><ymax>114</ymax></bndbox></object>
<object><name>RBC</name><bndbox><xmin>183</xmin><ymin>178</ymin><xmax>248</xmax><ymax>228</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>101</xmin><ymin>92</ymin><xmax>188</xmax><ymax>172</ymax></bndbox></object>
</annotation>
